from metashard.cli import main

main()
