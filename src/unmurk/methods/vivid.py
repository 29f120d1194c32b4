"""`vivid`: `natural`, with a set of adjustments."""

from dataclasses import replace

from unmurk.adjustments import Adjustments
from unmurk.correction import Correction
from unmurk.correction.adjusting import adjust
from unmurk.image import Image
from unmurk.methods.predicted import Predicted

# The exposure and highlights make room for the rest, which would blow out bright water.
VIVID = Adjustments(exposure=-0.15, contrast=0.2, highlights=-0.3, shadows=0.45, saturation=0.2, clarity=0.3)


class Vivid(Predicted):
    def propose(self, image: Image) -> Correction:
        return adjust(super().analyse(image), VIVID)

    def analyse(self, image: Image) -> Correction:
        proposed = self.propose(image)
        return replace(proposed, strength=1).with_strength(proposed.strength)
