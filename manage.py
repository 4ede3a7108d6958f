"""The `qosrec` command, for use in a checkout."""

from testbed.cli.main import main

if __name__ == "__main__":
    main()
