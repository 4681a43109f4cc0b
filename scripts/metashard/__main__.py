from metashard._cli import main

main()
