from tonedown.cli.main import main

main()
