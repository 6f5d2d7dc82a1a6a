from leafcast.cli import main

main()
