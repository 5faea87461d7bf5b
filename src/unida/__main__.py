from unida.cli.app import main

main()
