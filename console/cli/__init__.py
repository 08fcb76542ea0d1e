"""The command line. Its modules parse arguments and print results; wakeline/operations/ does the work.

Every command imports all of these modules, so each one imports what is slow only inside the function that needs it.
"""
