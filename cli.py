from assembler.commands.main import main

main()
