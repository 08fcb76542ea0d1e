"""`wakeline up`, which runs Redis and all the services on one machine, and restarts any that dies."""
