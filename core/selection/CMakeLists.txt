milserve_library(selection
  SOURCES calibration.cc candidate.cc instance_recipe.cc mixer.cc model_writer.cc paper_recipe.cc schedule.cc search_space.cc
          trainer.cc training_split.cc tuned_recipe.cc
  PUBLIC milserve::evaluation milserve::screening
  PRIVATE milserve::summary)
