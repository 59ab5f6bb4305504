"""From stored ratings to answers, with no HTTP: the routes and `cdlcca recommend` both come through here."""
