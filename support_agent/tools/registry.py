from approvals.handlers import register_handler
from support_agent.tools.base import ActionTool, ReadTool
from support_agent.tools.handlers import ToolHandler

TOOLS: dict[str, ReadTool | ActionTool] = {}


def register[T: type[ReadTool] | type[ActionTool]](tool_class: T) -> T:
    if not issubclass(tool_class, ReadTool | ActionTool):
        raise TypeError(f"{tool_class.__name__} must declare its risk by subclassing ReadTool or ActionTool")
    if tool_class.Args.model_config.get("extra") != "forbid":
        raise TypeError(f"{tool_class.__name__}.Args must forbid extra fields")
    tool = TOOLS[tool_class.name] = tool_class()
    if isinstance(tool, ActionTool):
        register_handler(tool.name, ToolHandler(tool))
    return tool_class


def get_offered_tools() -> dict[str, ReadTool | ActionTool]:
    return {name: TOOLS[name] for name in sorted(TOOLS) if TOOLS[name].is_offered}


def get_action_tool(name: str) -> ActionTool:
    tool = TOOLS[name]
    assert isinstance(tool, ActionTool)
    return tool
