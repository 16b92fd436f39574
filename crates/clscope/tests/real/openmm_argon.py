"""Simulates a box of argon with OpenMM."""

import itertools

import openmm

SIDE, SPACING = 10, 0.4
system, forces = openmm.System(), openmm.NonbondedForce()
system.setDefaultPeriodicBoxVectors(*[[SIDE * SPACING * (i == j) for j in range(3)] for i in range(3)])
forces.setNonbondedMethod(forces.CutoffPeriodic)
places = [[SPACING * i for i in cell] for cell in itertools.product(range(SIDE), repeat=3)]
for _ in places:
    system.addParticle(39.9)
    forces.addParticle(0, 0.34, 0.99)
system.addForce(forces)
integrator = openmm.VerletIntegrator(0.004)
context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("OpenCL"))
context.setPositions(places)
context.setVelocitiesToTemperature(90, 1)
integrator.step(200)
print(context.getState(getEnergy=True).getKineticEnergy())
