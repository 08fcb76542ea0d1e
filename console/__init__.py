"""Everything that people and programs use Wakeline through: the command line, the web server and `wakeline up`."""
