"""What survives a crash: the database, locators, artifacts and the spool."""
