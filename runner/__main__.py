from runner.commands import main

main(prog_name="scar")
