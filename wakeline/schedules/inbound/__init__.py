"""The triggers that wait for a request from outside: `hook` and `ping`."""
