"""Extra-P's predictions for a JSON Lines file at a size and a rank count, with
negative exponents allowed, and its CPU time without its start-up."""

# mypy: ignore-errors
import json
import sys
import time
import warnings

from extrap.fileio.file_reader.jsonlines_file_reader import read_jsonlines_file
from extrap.modelers.model_generator import ModelGenerator

warnings.simplefilter("ignore")
start = time.process_time()
experiment = read_jsonlines_file(sys.argv[1])
generator = ModelGenerator(experiment)
generator.modeler.single_parameter_modeler.allow_negative_exponents = True
generator.model_all()
target = {"n": float(sys.argv[2]), "p": float(sys.argv[3])}
point = [target[parameter.name] for parameter in experiment.parameters]
predictions = [
    (callpath.name, metric.name, float(model.hypothesis.function.evaluate(point)))
    for (callpath, metric), model in generator.models.items()
]
print(json.dumps({"seconds": time.process_time() - start, "predictions": predictions}))
