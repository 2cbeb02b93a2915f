"""The procedures of the 1990 and 2002 papers, as they were published."""
