"""Fields: reading, writing, and the checks that bring several cases onto one grid."""
