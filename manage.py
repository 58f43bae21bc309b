#!/usr/bin/env python
from support_agent.cli import main

main()
