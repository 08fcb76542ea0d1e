"""What users can do. The command line, the API, chat commands and the agent's tools all call these functions."""
