"""Which descriptors serve which step."""

from .colour import ColourJets
from .descriptor import Stack
from .jets import MagnitudeJets, PhaseJets

SEARCHING = Stack(PhaseJets(surround=8, even=False), ColourJets(radius=2, weight=0.25))
LOCATING = Stack(PhaseJets(surround=4), ColourJets(radius=2, weight=0.25))
IDENTIFYING = Stack(MagnitudeJets(), ColourJets(radius=4, weight=0.25))
