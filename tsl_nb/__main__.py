from tsl_nb.running.cli import main

if __name__ == "__main__":
    main()
