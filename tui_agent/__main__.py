from tui_agent.cli.main import main

main()
