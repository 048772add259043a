"""The arrays that the SimPy processes write and the compiled functions read."""

DOWN, UP = 0, 1  # as an index; as a heading they are -1 and 1

# `cars` has a row for each car: these fields, and then its riders for each floor.
FLOOR = 0  # where it stands, or the next floor that it will reach
HEADING = 1
READY = 2  # when it will reach that floor, or be done there
HALTED = 3
IDLE = 4
LOAD = 5
RIDERS = 6

# `halls` is (fields, directions, floors).
PRESSED = 0  # when the button was; -1 if it is dark
ANSWERED = 1  # a car is stopping to collect here
QUEUE = 2  # this and the next are hidden from controllers
ARRIVALS = 3  # the sum of the queue's arrival times

# `timings` is one row.
FLOOR_TIME, STOP_TIME, TURN_TIME, TRANSFER_TIME, CAPACITY = range(5)
