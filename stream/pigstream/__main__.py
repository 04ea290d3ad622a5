from pigstream.cli.main import main

main()
