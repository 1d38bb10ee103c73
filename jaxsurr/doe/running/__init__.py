"""Running a simulator over a plan, with a journal of the finished runs."""
