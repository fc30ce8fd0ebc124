from rtdecode_cli.main import main

main()
