"""Moving in from other programs: `importers/` reads their job files, and `migrate/` their whole homes."""
