"""Learning a cursor's velocity from what a person is asked to do, with no recorded movement."""
