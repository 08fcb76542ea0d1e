"""`python -m console` is the `wakeline` command. `wakeline up` starts its services this way."""

from console.main import main

main()
