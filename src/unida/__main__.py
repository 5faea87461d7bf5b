from unida.cli.app import main

main(may_share=True)  # torchrun starts modules, not commands
