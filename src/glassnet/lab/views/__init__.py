"""What each view asks the server. An answer is a function of the session and a query, and gives plain data."""
