"""Sentences about all sorts of things, against which a query is measured.

A model wrote them, to spread over places, creatures and work. The cut-offs in
`evidence` were set with these very ones.
"""

RIVALS = (
    "a chef chops onions in a restaurant kitchen",
    "a baby crawls across a carpet",
    "a tractor ploughs a field",
    "a cat sleeps on a windowsill",
    "a surgeon operates on a patient",
    "someone knits a scarf",
    "a newsreader speaks in a studio",
    "a mechanic changes a tyre",
    "a spreadsheet on a computer screen",
    "a bee lands on a sunflower",
    "a woman does yoga on a mat",
    "a diver swims over a coral reef",
    "a crane lifts a steel beam",
    "coffee is poured into a mug",
    "a barber cuts a beard",
    "a teacher writes on a blackboard",
    "someone irons a shirt",
    "a dancer spins on a stage",
    "a potter shapes a bowl",
    "the inside of a cathedral",
    "a robot arm welds metal in a factory",
    "sand dunes under a blue sky",
    "an aeroplane lands on a runway",
    "cells under a microscope",
    "a video game with a racing car",
    "a snake slides over a rock",
    "a waterfall in a jungle",
    "a firefighter climbs a ladder",
    "a girl rides a skateboard",
    "a fisherman pulls in a net",
    "sheep graze on a hillside",
    "a tennis player serves",
)
