"""From pictures to a table of sizes and shapes: scales, several specimens, semilandmarks and their measurement."""
