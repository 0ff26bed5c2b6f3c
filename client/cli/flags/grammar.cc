#include "client/cli/flags/grammar.h"

#include <cstdint>
#include <functional>
#include <tuple>

#include "client/cli/commands/commands.h"
#include "client/cli/flags/flags.h"
#include "milserve/v1/settings.pb.h"

namespace milserve::client {
namespace {

class Grammar {
 public:
  explicit Grammar(Arguments& arguments) : arguments_(arguments) {}

  void Declare(CLI::App& app) {
    CLI::App& inspect = Add(app, "inspect", Inspect, "Say what the data holds; needs no server");
    AddKeepFlag(inspect, arguments_);
    AddData(inspect);
    AddConvert(Add(app, "convert", Convert, "Write the data as one array; needs no server"));
    AddFindMarks(*Add(app, "find-marks", FindMarks, "Used by the Python package").group(""));
    AddTrain(Add(app, "train", Train, "Train a model and serve it"));
    AddEvaluate(Add(app, "evaluate", Evaluate, "Cross-validate, or test a trained model"));
    AddCompare(Add(app, "compare", Compare, "Give the paired differences of two evaluations"));
    AddPredict(Add(app, "predict", Predict, "Give a model's answer for each bag"));
    AddLocalize(Add(app, "localize", Localize, "Find the instances that made each answer"));
    AddJobs(*app.add_subcommand("jobs", "Training and evaluation jobs")->require_subcommand(1));
    AddModels(*app.add_subcommand("models", "Model versions")->require_subcommand(1));
    AddDatasets(*app.add_subcommand("datasets", "Uploaded data")->require_subcommand(1));
    Add(app, "health", CheckHealth, "Exit with 0 if the server is serving");
  }

 private:
  template <typename Command>
  CLI::App& Add(CLI::App& parent, const char* name, Command command, const char* help) {
    Command& chosen = std::get<Command&>(std::tie(arguments_.command, arguments_.offline_command));
    return *parent.add_subcommand(name, help)->callback([&chosen, command] { chosen = command; });
  }

  void AddName(CLI::App& app, const char* name, const char* help) {
    AddText(app, name, arguments_.name, "", help)->required();
  }

  CLI::Option* AddModel(CLI::App& app, const char* name = "MODEL",
                        const char* help = "NAME or NAME:VERSION") {
    return client::AddModel(app, arguments_.name, name, help);
  }

  CLI::Option* AddReport(CLI::App& app, const char* help) {
    CLI::Option* report = AddPath(app, "--report", arguments_.report, help);
    CLI::Option* thumbnails = AddPath(app, "--thumbnails", arguments_.thumbnails,
                                      "Pictures of the slides (SLIDE.png or .jpg) to draw the heat "
                                      "maps over; thumbnails.csv in it gives their scale",
                                      "FOLDER")
                                  ->needs(report);
    AddSize(app, "--thumbnail-downsample", arguments_.thumbnail_downsample,
            "Units of the coords in one pixel of every thumbnail", "N")
        ->needs(thumbnails);
    return report;
  }

  void AddData(CLI::App& app) {
    AddDataFlags(app, arguments_);
    AddSetting(app, arguments_, "--transform", "transform", "arcsinh[:COFACTOR]|log1p|none",
               "For every feature; default the model's, or for FCS the instrument's arcsinh")
        ->group(app.get_option("--labels")->get_group());
  }

  CLI::Option* AddMarks(CLI::App& app) {
    app.option_defaults()->group("Marks");
    CLI::Option* marks = AddPath(app, "--marks", arguments_.marks,
                                 "Learn from a table of bag_id, index or instance_id, and mark (1, "
                                 "0 or a class); or from QuPath's outlines, as SLIDE.geojson",
                                 "FILE|FOLDER");
    AddColumns(app, "--outline-class", arguments_.outline_classes,
               "What outlines of that class mark: 1, 0, a class of the outcome, or ignore")
        ->type_name("NAME=MARK,...")
        ->needs(marks);
    for (CLI::Option* flag : AddScaleFlags(app, arguments_)) flag->needs(marks);
    return marks;
  }

  void AddModelFit(CLI::App& app) {
    app.add_flag("--by-position", arguments_.by_position,
                 "The features are in the model's order, whatever their names");
    app.add_flag("--whole-bags", arguments_.whole_bags,
                 "Join nothing, though the model was trained with --bag-by");
  }

  CLI::Option* AddThreshold(CLI::App& app) {
    return AddSetting(app, arguments_, "--threshold", "threshold", "P",
                      "A bag is positive from this probability up");
  }

  CLI::Option* AddSensitivity(CLI::App& app) {
    return AddSetting(app, arguments_, "--target-sensitivity", "target_sensitivity", "SHARE",
                      "Choose the threshold that finds this share of positive bags");
  }

  // Returns the flags that only learning takes.
  std::vector<CLI::Option*> AddTraining(CLI::App& app) {
    const auto setting = [&](const auto&... details) {
      return AddSetting(app, arguments_, details...);
    };
    const auto take_all = [&settings = arguments_.settings](const std::vector<std::string>& all) {
      settings.insert(settings.end(), all.begin(), all.end());
    };
    app.add_flag("--detach", arguments_.detach, "Print the job and do not wait for it");
    AddText(app, "--request-id", arguments_.request_id, "ID",
            "Running the command again with this id finds the same job");
    app.option_defaults()->group("Training");
    std::vector<CLI::Option*> flags = {
        setting("--algorithm", "algorithm", ChoicesOf(v1::Algorithm_descriptor()), "Default: auto"),
        setting("--recipe", "recipe", ChoicesOf(v1::Recipe_descriptor()), "Default: tuned"),
        setting("--seed", "seed", "N", "The same data and seed give the same model"),
        setting("--positive", "positive_class", "CLASS",
                "The positive one of two; default that of the version before, or by usual names"),
        AddKeepFlag(app, arguments_),
        setting("--sample-instances", "sample_instances", "N",
                "Draw at most so many from each bag"),
        AddSwitch(app, arguments_, "--size-is-evidence", "size_is_evidence",
                  "Go on although the bags' sizes give the outcome away"),
        setting("--neighbours,--neighbors", "neighbours", "K",
                "Each instance also sees its K nearest by position"),
        AddSwitch(app, arguments_, "--use-types", "use_types", "Each instance's type is a feature"),
        AddThreshold(app),
        AddSensitivity(app),
        setting("--time-budget", "time_budget_seconds", "SECONDS",
                "Start no further candidate after this long"),
        app.add_option_function<std::vector<std::string>>(
               "--set", take_all, "Fix a setting; an unknown key lists them all")
            ->type_name("KEY=VALUE")
            ->allow_extra_args(false),
        AddMarks(app)};
    app.option_defaults()->group("Options");
    return flags;
  }

  void AddPromotion(CLI::App& app) {
    app.add_flag("--no-promote", arguments_.no_promote, "Add the version without serving it");
    app.add_flag("--replace", arguments_.replace,
                 "Serve it even if its features, classes or task differ from the last version's")
        ->excludes("--no-promote");
  }

  void AddTrain(CLI::App& app) {
    AddName(app, "NAME", "The model's name");
    AddPromotion(app);
    AddTraining(app);
    AddData(app);
  }

  std::vector<CLI::Option*> AddEvaluationFiles(CLI::App& app) {
    return {AddPath(app, "--output", arguments_.output, "Write the held-out predictions as CSV"),
            AddReport(app, "Write an HTML page with the curves"),
            AddPath(app, "--shares", arguments_.shares,
                    "Write each bag's shares of the populations as CSV")};
  }

  void AddDetails(CLI::App& app) {
    app.add_flag("--details", arguments_.details,
                 "Print every figure and table, with its explanation");
  }

  std::vector<CLI::Option*> AddOverlapFlags(CLI::App& app) {
    return {app.add_flag("--leave-out-seen", arguments_.leave_out_seen,
                         "Use only bags and groups that the model was not trained on"),
            app.add_flag("--other-cohort", arguments_.other_cohort,
                         "Group ids match those of training only by accident")};
  }

  void AddRecalibrate(CLI::App& app) {
    AddModel(app)->required();
    app.add_flag("--no-promote", arguments_.no_promote, "Add the version without serving it");
    AddPath(app, "--output", arguments_.output, "Where MODEL is a file, the new one to write");
    AddModelFit(app);
    AddOverlapFlags(app);
    AddData(app);
  }

  void AddEvaluate(CLI::App& app) {
    const auto ask = [&](const char* flag, auto set, const char* help) {
      return app.add_flag_callback(flag, std::bind_front(set, &arguments_.evidence, true), help);
    };
    CLI::Option* model =
        AddModel(app, "--model", "Test this trained model, and fit nothing")->type_name("MODEL");
    CLI::Option* file =
        AddPath(app, "--folds", arguments_.folds_file,
                "A table of test folds, or of train, val and test; or a folder of them")
            ->excludes(model);

    AddText(
        app, "--folds-by", arguments_.folds_by, "COLUMN",
        "Test each of its values, such as a site, on a model of the others; with --cv, in K folds")
        ->excludes(file, model);
    app.add_option("--cv", arguments_.folds, "Stratified folds; default 5")
        ->type_name("K")
        ->check(CLI::Range(2, 1'000).description(""))
        ->excludes(file, model);
    app.add_option("--repeats", arguments_.repeats, "Default: 1")
        ->type_name("R")
        ->check(CLI::Range(1, 100).description(""))
        ->excludes(file, model);
    ask("--learning-curve", &v1::EvidenceOptions::set_learning_curve,
        "Also train on fewer groups, to see whether more would help")
        ->excludes(model);
    AddDetails(app);
    AddText(app, "--by", arguments_.by, "COLUMN",
            "Give the figures for each of its values, such as each sex");
    ask("--heat-maps", &v1::EvidenceOptions::set_keep_heat_maps,
        "Keep each bag's heat map, from the model that did not see it");
    CLI::Option* populations =
        ask("--populations", &v1::EvidenceOptions::set_populations,
            "Find groups of like instances whose share goes with the outcome; keeps heat maps too");
    AddTarget(app);
    AddModelFit(app);
    for (CLI::Option* flag : AddOverlapFlags(app)) flag->needs(model);
    for (CLI::Option* flag : AddTraining(app)) flag->excludes(model);
    for (CLI::Option* flag : AddEvaluationFiles(app)) flag->excludes("--detach");
    app.get_option("--shares")->needs(populations);
    AddData(app);
  }

  void AddScoring(CLI::App& app) {
    AddModelFit(app);
    app.add_flag("--allow-out-of-range", arguments_.allow_out_of_range,
                 "Score a bag although it is foreign, or a feature is dead or far out of range");
    AddData(app);
  }

  void AddKeepGoing(CLI::App& app) {
    app.add_flag("--keep-going", arguments_.read.keep_going,
                 "Give each bag an answer or an error, and exit with 3 if any has an error");
  }

  void AddPredict(CLI::App& app) {
    AddModel(app)->required();
    AddPath(app, "--output", arguments_.output, "Write the results as CSV");
    AddKeepGoing(app);
    AddScoring(app);
  }

  CLI::Option* AddTarget(CLI::App& app) {
    return AddText(
        app, "--target,--class", arguments_.target, "NAME",
        "The class or label to explain; default of two classes the one with witnesses, else "
        "the most probable");
  }

  void AddLocalize(CLI::App& app) {
    constexpr int64_t kMost = 4'000'000'000;
    AddModel(app)->required();
    AddInstanceFlags(app, arguments_);
    app.add_option("--matches", arguments_.matches, "The strongest concepts; default 10, 0 for all")
        ->type_name("K")
        ->check(CLI::Range(int64_t{0}, kMost).description(""));
    AddTarget(app);
    AddReport(app, "Write an HTML page with heat maps");
    AddKeepGoing(app);
    AddScoring(app);
  }

  void AddConvert(CLI::App& app) {
    AddPath(app, "--output", arguments_.folder, "Where to write features.npy and bags.json",
            "FOLDER")
        ->required();
    app.add_flag("--unlabelled", arguments_.unlabelled, "Read no outcomes or groups");
    AddColumns(app, "--columns", arguments_.read.strata, "Further columns of the bags to write");
    AddPath(app, "--folds", arguments_.folds_file, "Also write these folds");
    AddKeepFlag(app, arguments_);
    AddData(app);
  }

  void AddFindMarks(CLI::App& app) {
    AddPath(app, "BAGS", arguments_.file, "Lines of JSON: a HeatMap without scores for each bag");
    app.add_option("--classes", arguments_.classes)->allow_extra_args(false);
    app.add_option("--bag-column", arguments_.read.bag_column);
    app.add_flag("--drop-incomplete", arguments_.read.drop_incomplete);
    AddMarks(app);
  }

  void AddCompare(CLI::App& app) {
    AddName(app, "JOB", "An evaluation");
    AddText(app, "OTHER", arguments_.second_name, "", "Another, of the same bags and folds")
        ->required();
  }

  void AddDiff(CLI::App& app) {
    AddModel(app, "OLD")->required();
    client::AddModel(app, arguments_.second_name, "NEW")->required();
    AddSize(app, "--tolerance", arguments_.tolerance,
            "Also list bags whose probability or value moves by more", "X");
    AddPath(app, "--output", arguments_.output, "Write the changes as CSV");
    AddScoring(app);
  }

  void AddDatasets(CLI::App& datasets) {
    Add(datasets, "list", ListDatasets, "List the data sets");
    CLI::App& erase = Add(datasets, "delete", DeleteDataset, "Delete a data set");
    AddName(erase, "ID", "Its id");
    erase.add_flag("--erase", arguments_.erase,
                   "Also delete its jobs, and all else that names its bags");
  }

  void AddJobs(CLI::App& jobs) {
    Add(jobs, "list", ListJobs, "List the jobs, oldest first");
    for (CLI::App* app : {&Add(jobs, "show", ShowJob, "Print a job and its result"),
                          &Add(jobs, "watch", WatchJob, "Wait for a job, then print it")}) {
      AddName(*app, "ID", "The job's id");
      AddEvaluationFiles(*app);
      AddDetails(*app);
    }
    AddName(Add(jobs, "cancel", CancelJob, "Stop a job"), "ID", "The job's id");
    AddName(Add(jobs, "delete", DeleteJob, "Delete a job that has ended, with its results"), "ID",
            "The job's id");
    CLI::App& maps =
        Add(jobs, "heat-maps", ShowHeatMaps, "Give the heat maps that an evaluation kept");
    AddName(maps, "ID", "The job's id");
    maps.add_option("BAG", arguments_.bags, "Only these bags")->type_name("");
    AddTarget(maps)->description("The class or label to explain; default the job's");
    AddInstanceFlags(maps, arguments_);
  }

  void AddModels(CLI::App& models) {
    Add(models, "list", ListModels, "List every version");
    CLI::App& show = Add(models, "show", ShowModel, "Print a model's card");
    AddModel(show)->required();
    AddDetails(show);
    CLI::App& save = Add(models, "export", ExportModel, "Save a model as a file");
    AddModel(save)->required();
    AddPath(save, "FILE", arguments_.output, "The file to write", "")->required();
    CLI::App& load = Add(models, "import", ImportModel, "Add a model file as a new version");
    AddName(load, "NAME", "The model's name");
    AddPath(load, "FILE", arguments_.file, "The file to read", "")->required();
    AddPromotion(load);
    AddModel(Add(models, "promote", PromoteModel, "Pin a name to a version"))->required();
    AddName(Add(models, "rollback", RollbackModel, "Pin a name to the version that served before"),
            "NAME", "The model's name");
    AddDiff(Add(models, "diff", DiffModels, "List the bags that two versions answer differently"));
    AddName(Add(models, "unpin", UnpinModel, "Let a name follow new versions again"), "NAME",
            "The model's name");
    CLI::App& adjust =
        Add(models, "threshold", SetThreshold, "Add a version that differs only in its threshold");
    AddModel(adjust)->required();
    CLI::App& rule = *adjust.add_option_group("Threshold")->require_option(1);
    AddThreshold(rule);
    AddSensitivity(rule);
    AddSetting(adjust, arguments_, "--positive", "positive_class", "CLASS",
               "The positive class, if training did not know it");
    adjust.add_flag("--no-promote", arguments_.no_promote, "Add the version without serving it");
    AddRecalibrate(Add(models, "recalibrate", Recalibrate,
                       "Add a version whose answers are fitted to labelled bags of a new site"));
    CLI::App& erase =
        Add(models, "delete", DeleteModel, "Delete a version or, with a bare name, all");
    AddModel(erase)->required();
    erase.add_flag("--force", arguments_.force, "Delete all versions even though one is pinned");
  }

  Arguments& arguments_;
};

}  // namespace

void DeclareCommands(CLI::App& app, Arguments& arguments) { Grammar(arguments).Declare(app); }

}  // namespace milserve::client
