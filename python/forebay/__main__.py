"""The `forebay` command."""

import signal
import sys

from . import _native


def main() -> None:
    """Run the command with this process's arguments."""
    # Python would only note Ctrl-C, for when the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command(["forebay", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
