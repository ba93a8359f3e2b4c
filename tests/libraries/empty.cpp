// Stands in for a release of CLBlast, of which only the name of the file counts.
