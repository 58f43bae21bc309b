from support_agent.cli import main

main()
