"""What the commands, the pages, the API and the schedule all do."""
