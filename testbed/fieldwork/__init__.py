"""Running a study with people: bots for rehearsal, payments, privacy and backups."""
