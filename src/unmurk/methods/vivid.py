"""`vivid`: `natural`, with a set of adjustments."""

from dataclasses import replace

from unmurk.adjustments import Adjustments
from unmurk.correction import Correction
from unmurk.correction.adjusting import adjust
from unmurk.image import Image
from unmurk.methods.predicted import Predicted

VIVID = Adjustments(contrast=0.2, highlights=-0.2, shadows=0.15, saturation=0.25, clarity=0.3)


class Vivid(Predicted):
    def propose(self, image: Image) -> Correction:
        return adjust(super().analyse(image), VIVID)

    def analyse(self, image: Image) -> Correction:
        proposed = self.propose(image)
        return replace(proposed, strength=1).with_strength(proposed.strength)
