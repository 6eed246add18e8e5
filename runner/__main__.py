from runner.commands import main

main()
