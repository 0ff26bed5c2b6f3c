#include "client/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>
#include <iostream>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/local.h"
#include "client/cli/settings.h"
#include "client/cpp/client.h"
#include "client/cpp/text.h"
#include "client/readers/numbers.h"
#include "client/report/message_json.h"
#include "core/base/version.h"

namespace milserve::client {
namespace {

using Command = absl::Status (*)(const Arguments&);

CLI::Validator Check(std::string (*fault)(const std::string&)) { return {fault, ""}; }

std::string TextFault(const std::string& text) {
  if (text.empty()) return "it is empty";
  return IsUtf8(text) ? "" : "it is not UTF-8";
}

std::string PathFault(const std::string& path) { return path.empty() ? "it is empty" : ""; }

std::string ModelFault(const std::string& text) {
  if (absl::StrContains(text, '/')) return "";
  return std::string(ParseModelRef(text).status().message());
}

std::string CountFault(const std::string& text) {
  uint64_t count = 0;
  return absl::SimpleAtoi(text, &count) && count > 0
             ? ""
             : Quote(text) + " is not a whole number from 1";
}

std::string SizeFault(const std::string& text) {
  const double size = ParseDouble(text).value_or(0);
  return size > 0 && size < 1e9 ? "" : Quote(text) + " is not a number above 0";
}

std::string PixelFault(const std::string& text) {
  return std::abs(ParseDouble(text).value_or(NAN)) < 1e9 ? "" : Quote(text) + " is not a pixel";
}

std::string ChoicesOf(const google::protobuf::EnumDescriptor* type) {
  return absl::StrJoin(EnumTexts(*type), "|");
}

// Leaves out which flags exclude which; the error says so when it matters.
class PlainHelp final : public CLI::Formatter {
 public:
  PlainHelp() { column_width(32); }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string value = option->get_type_size() > 0 ? " " + option->get_type_name() : "";
    return option->get_envname().empty() ? value : value + " ($" + option->get_envname() + ")";
  }
};

// Declares the commands and their flags.
class Grammar {
 public:
  explicit Grammar(Arguments& arguments) : arguments_(arguments) {}

  void Declare(CLI::App& app) {
    app.formatter(std::make_shared<PlainHelp>());
    app.fallthrough()->require_subcommand(1);
    app.set_version_flag("--version", std::string("milserve ") + Version());
    app.footer("Every command takes --json, and the options that name the server.");
    app.add_flag("--json", arguments_.json, "Print one JSON object");
    AddConnection(app);
    CLI::App& inspect = Add(app, "inspect", Inspect, "Say what the data holds; needs no server");
    AddKeep(inspect);
    AddData(inspect);
    AddTrain(Add(app, "train", Train, "Train a model and serve it"));
    AddEvaluate(Add(app, "evaluate", Evaluate, "Cross-validate, or test a trained model"));
    AddPredict(Add(app, "predict", Predict, "Give a model's answer for each bag"));
    AddLocalize(Add(app, "localize", Localize, "Find the instances that made each answer"));
    AddJobs(*app.add_subcommand("jobs", "Training and evaluation jobs")->require_subcommand(1));
    AddModels(*app.add_subcommand("models", "Model versions")->require_subcommand(1));
    CLI::App& datasets = *app.add_subcommand("datasets", "Uploaded data")->require_subcommand(1);
    Add(datasets, "list", ListDatasets, "List the data sets");
    AddName(Add(datasets, "delete", DeleteDataset, "Delete a data set"), "ID", "Its id");
    Add(app, "health", CheckHealth, "Exit with 0 if the server is serving");
  }

 private:
  CLI::App& Add(CLI::App& parent, const char* name, Command command, const char* help) {
    return *parent.add_subcommand(name, help)->callback([this, command] {
      arguments_.command = command;
    });
  }

  static CLI::Option* AddPath(CLI::App& app, const char* name, std::string& path, const char* help,
                              const char* type = "FILE") {
    return app.add_option(name, path, help)->type_name(type)->check(Check(PathFault));
  }

  static CLI::Option* AddText(CLI::App& app, const char* name, std::string& text, const char* type,
                              const char* help) {
    return app.add_option(name, text, help)->type_name(type)->check(Check(TextFault));
  }

  static CLI::Option* AddColumns(CLI::App& app, const char* name, std::vector<std::string>& columns,
                                 const char* help) {
    return app.add_option(name, columns, help)
        ->type_name("A[,B...]")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  // A flag that stands for --set KEY=VALUE.
  CLI::Option* AddSetting(CLI::App& app, const char* flag, const std::string& key,
                          const std::string& type, const char* help) {
    const auto take = [this, key](const std::string& value) {
      arguments_.settings.push_back(key + "=" + value);
    };
    return app.add_option(flag)->description(help)->type_name(type)->each(take);
  }

  void AddName(CLI::App& app, const char* name, const char* help) {
    AddText(app, name, arguments_.name, "", help)->required();
  }

  CLI::Option* AddModel(CLI::App& app, const char* name = "MODEL",
                        const char* help = "NAME or NAME:VERSION") {
    return app.add_option(name, arguments_.name, help)->type_name("")->check(Check(ModelFault));
  }

  void AddConnection(CLI::App& app) {
    ConnectOptions& connect = arguments_.connect;
    AddText(app, "--server", connect.address, "HOST:PORT", "Default: 127.0.0.1:50051")
        ->envname("MILSERVE_SERVER");
    CLI::Option* local =
        app.add_flag("--local", arguments_.local,
                     "Use a private server; a MODEL with a slash is then a model file");
    AddPath(app, "--store", arguments_.store, "Where that server keeps its models and jobs", "DIR")
        ->needs(local);
    app.add_flag("--tls", connect.tls, "Use TLS, trusting the system's authorities")
        ->envname("MILSERVE_TLS");
    AddPath(app, "--tls-ca", connect.tls_ca_file, "Use TLS, trusting this authority")
        ->envname("MILSERVE_TLS_CA");
    AddPath(app, "--tls-cert", connect.tls_cert_file, "This client's certificate, for mutual TLS")
        ->envname("MILSERVE_TLS_CERT");
    AddPath(app, "--tls-key", connect.tls_key_file, "The key of that certificate")
        ->envname("MILSERVE_TLS_KEY");
    AddPath(app, "--token-file", connect.token_file, "A file that holds a bearer token")
        ->envname("MILSERVE_TOKEN_FILE");
    app.add_flag("--insecure-token", connect.insecure_token,
                 "Send the token to another machine even without TLS")
        ->envname("MILSERVE_INSECURE_TOKEN");
  }

  template <typename T>
  static void AddChoice(CLI::App& app, const char* flag, std::optional<T>& target,
                        const std::pair<std::string, T>& one,
                        const std::pair<std::string, T>& other, const char* help) {
    app.add_option(flag)
        ->description(help)
        ->type_name(one.first + "|" + other.first)
        ->check(CLI::IsMember({one.first, other.first}).description(""))
        ->each([=, &target](const std::string& word) {
          target = word == one.first ? one.second : other.second;
        });
  }

  void AddData(CLI::App& app) {
    ReadOptions& read = arguments_.read;
    AddPath(app, "DATA", arguments_.data,
            "A file, or a folder of one .h5, .npy, .pt or .csv for each bag", "")
        ->required();
    app.option_defaults()->group("Data (a COLUMN is a name, or a position from 1)");
    const auto take_tables = [&read](const std::vector<std::string>& tables) {
      read.labels = tables.front();
      read.joined_labels.assign(tables.begin() + 1, tables.end());
    };
    app.add_option_function<std::vector<std::string>>(
           "--labels", take_tables, "A table with one row for each bag; repeat it to join several")
        ->type_name("TABLE")
        ->check(Check(PathFault))
        ->allow_extra_args(false);
    AddText(app, "--bag-column", read.bag_column, "COLUMN", "Names the bag; default bag_id");
    CLI::Option* group_by =
        AddText(app, "--group-by", read.group_by, "COLUMN",
                "Keep its bags on one side of every split; default a column such as patient_id");
    app.add_flag("--no-groups", read.no_groups, "Do not group by default")->excludes(group_by);
    AddText(app, "--bag-by", read.bag_by, "COLUMN", "Join the bags that share its value");
    AddText(app, "--instance-id", read.instance_id, "COLUMN", "Names each instance in results");
    AddText(app, "--instance-label", read.instance_label, "COLUMN",
            "The truth for measuring localization");
    AddColumns(app, "--ignore", read.ignore, "Leave out these columns");
    app.add_flag("--drop-incomplete", read.drop_incomplete,
                 "Leave out bags with no outcome, covariate or rows, and labels with no bag");
    AddChoice<bool>(app, "--header", read.header, {"yes", true}, {"no", false},
                    "Whether the table has a header");
    AddChoice<char>(app, "--decimal", read.decimal_mark, {"point", '.'}, {"comma", ','},
                    "The decimal mark");
    AddChoice<bool>(app, "--instances-in", read.instances_in_columns, {"rows", false},
                    {"columns", true}, "How a MATLAB matrix lies");
    AddText(app, "--variable", read.variable, "NAME", "The HDF5 or MATLAB array of features");
    AddOutcome(app);
  }

  void AddOutcome(CLI::App& app) {
    ReadOptions& read = arguments_.read;
    app.option_defaults()->group("Outcome");
    const auto take_task = [&read](const std::string& word) {
      v1::Task_Parse("TASK_" + absl::AsciiStrToUpper(word), &read.task.emplace());
    };
    app.add_option("--task")
        ->description("Default: classes, unless several labels or a time are named")
        ->type_name(ChoicesOf(v1::Task_descriptor()))
        ->check(CLI::IsMember(EnumTexts(*v1::Task_descriptor())).description(""))
        ->each(take_task);
    AddText(app, "--label-column", read.label_column, "A[,B...]",
            "The class, the number, or several labels; default label");
    AddText(app, "--time-column", read.time_column, "COLUMN",
            "The time to the event, or to the end of observation");
    AddText(app, "--event-column", read.event_column, "COLUMN", "Has 1 for an event");
    AddText(app, "--censored-column", read.censored_column, "COLUMN", "Has 1 for no event")
        ->excludes("--event-column");
    AddColumns(app, "--covariates", read.covariates, "Facts about each bag, such as age and sex");
    AddColumns(app, "--categorical", read.categorical, "Covariates whose numbers are only codes");
    AddSetting(app, "--missing", "missing", ChoicesOf(v1::Missing_descriptor()),
               "What becomes of missing features and covariates; default error");
    app.option_defaults()->group("Options");
  }

  void AddModelFit(CLI::App& app) {
    app.add_flag("--by-position", arguments_.by_position,
                 "The features are in the model's order, whatever their names");
    app.add_flag("--whole-bags", arguments_.whole_bags,
                 "Join nothing, though the model was trained with --bag-by");
  }

  CLI::Option* AddKeep(CLI::App& app) {
    const auto take = [this](const std::vector<std::string>& columns) {
      for (const std::string& column : columns)
        arguments_.settings.push_back("keep_features=" + column);
    };
    return app
        .add_option_function<std::vector<std::string>>(
            "--keep", take,
            "These features are sound, though they give the label away or are named like a batch")
        ->type_name("COLUMN")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  CLI::Option* AddThreshold(CLI::App& app) {
    return AddSetting(app, "--threshold", "threshold", "P",
                      "A bag is positive from this probability up");
  }

  CLI::Option* AddSensitivity(CLI::App& app) {
    return AddSetting(app, "--target-sensitivity", "target_sensitivity", "SHARE",
                      "Choose the threshold that finds this share of positive bags");
  }

  // Returns the flags that only learning takes.
  std::vector<CLI::Option*> AddTraining(CLI::App& app) {
    const auto setting = [&](const auto&... details) { return AddSetting(app, details...); };
    const auto take_all = [this](const std::vector<std::string>& all) {
      arguments_.settings.insert(arguments_.settings.end(), all.begin(), all.end());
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
        AddKeep(app),
        AddThreshold(app),
        AddSensitivity(app),
        setting("--time-budget", "time_budget_seconds", "SECONDS",
                "Start no further candidate after this long"),
        app.add_option_function<std::vector<std::string>>(
               "--set", take_all, "Fix a setting; an unknown key lists them all")
            ->type_name("KEY=VALUE")
            ->allow_extra_args(false)};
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
            AddPath(app, "--report", arguments_.report, "Write an HTML page with the curves")};
  }

  void AddEvaluate(CLI::App& app) {
    CLI::Option* model =
        AddModel(app, "--model", "Test this trained model, and fit nothing")->type_name("MODEL");
    CLI::Option* file =
        AddPath(app, "--folds", arguments_.folds_file,
                "A table of test folds, or of train, val and test; or a folder of them")
            ->excludes(model);
    app.add_option("--cv", arguments_.folds, "Stratified folds; default 5")
        ->type_name("K")
        ->check(CLI::Range(2, 1'000).description(""))
        ->excludes(file, model);
    app.add_option("--repeats", arguments_.repeats, "Default: 1")
        ->type_name("R")
        ->check(CLI::Range(1, 100).description(""))
        ->excludes(file, model);
    AddModelFit(app);
    app.add_flag("--leave-out-seen", arguments_.leave_out_seen,
                 "Test only bags and groups that the model was not trained on")
        ->needs(model);
    app.add_flag("--other-cohort", arguments_.other_cohort,
                 "Group ids match those of training only by accident")
        ->needs(model);
    for (CLI::Option* flag : AddTraining(app)) flag->excludes(model);
    for (CLI::Option* flag : AddEvaluationFiles(app)) flag->excludes("--detach");
    AddData(app);
  }

  void AddPredict(CLI::App& app) {
    AddModel(app)->required();
    AddPath(app, "--output", arguments_.output, "Write the results as CSV");
    AddModelFit(app);
    AddData(app);
  }

  void AddLocalize(CLI::App& app) {
    constexpr int64_t kMost = 4'000'000'000;
    app.add_option("--top", arguments_.top, "Only the best instances of each bag")
        ->type_name("K")
        ->check(Check(CountFault));
    app.add_option("--matches", arguments_.matches, "The strongest concepts; default 10, 0 for all")
        ->type_name("K")
        ->check(CLI::Range(int64_t{0}, kMost).description(""));
    AddText(app, "--target,--class", arguments_.target, "NAME",
            "The class or label to explain; default of two classes the one with witnesses, else "
            "the most probable");
    AddPath(app, "--report", arguments_.report, "Write an HTML page with heat maps");
    CLI::Option* geojson = AddPath(app, "--geojson", arguments_.geojson,
                                   "Write one file for each slide, for QuPath", "FOLDER");
    app.add_option("--tile-size", arguments_.tile_size, "A tile's side, in the unit of the coords")
        ->type_name("SIZE")
        ->check(Check(SizeFault));
    app.add_option("--mpp", arguments_.microns_per_pixel,
                   "The slides' microns per pixel, where the coords are not in pixels")
        ->type_name("SIZE")
        ->check(Check(SizeFault))
        ->needs(geojson);
    app.add_option("--origin", arguments_.origin,
                   "The slide's bounds-x and bounds-y, which QuPath counts from")
        ->type_name("X,Y")
        ->delimiter(',')
        ->expected(2)
        ->allow_extra_args(false)
        ->check(Check(PixelFault))
        ->needs(geojson);
    AddPredict(app);
  }

  void AddJobs(CLI::App& jobs) {
    Add(jobs, "list", ListJobs, "List the jobs, oldest first");
    for (CLI::App* app : {&Add(jobs, "show", ShowJob, "Print a job and its result"),
                          &Add(jobs, "watch", WatchJob, "Wait for a job, then print it")}) {
      AddName(*app, "ID", "The job's id");
      AddEvaluationFiles(*app);
    }
    AddName(Add(jobs, "cancel", CancelJob, "Stop a job"), "ID", "The job's id");
  }

  void AddModels(CLI::App& models) {
    Add(models, "list", ListModels, "List every version");
    AddModel(Add(models, "show", ShowModel, "Print a model's card"))->required();
    CLI::App& save = Add(models, "export", ExportModel, "Save a model as a file");
    AddModel(save)->required();
    AddPath(save, "FILE", arguments_.output, "The file to write", "")->required();
    CLI::App& load = Add(models, "import", ImportModel, "Add a model file as a new version");
    AddName(load, "NAME", "The model's name");
    AddPath(load, "FILE", arguments_.file, "The file to read", "")->required();
    AddPromotion(load);
    AddModel(Add(models, "promote", PromoteModel, "Pin a name to a version"))->required();
    AddName(Add(models, "unpin", UnpinModel, "Let a name follow new versions again"), "NAME",
            "The model's name");
    CLI::App& adjust =
        Add(models, "threshold", SetThreshold, "Add a version that differs only in its threshold");
    AddModel(adjust)->required();
    CLI::App& rule = *adjust.add_option_group("Threshold")->require_option(1);
    AddThreshold(rule);
    AddSensitivity(rule);
    AddSetting(adjust, "--positive", "positive_class", "CLASS",
               "The positive class, if training did not know it");
    adjust.add_flag("--no-promote", arguments_.no_promote, "Add the version without serving it");
    CLI::App& erase =
        Add(models, "delete", DeleteModel, "Delete a version or, with a bare name, all");
    AddModel(erase)->required();
    erase.add_flag("--force", arguments_.force, "Delete all versions even though one is pinned");
  }

  Arguments& arguments_;
};

int RefuseUsage(absl::string_view fault, const CLI::App& app) {
  std::string command = "milserve";
  for (const CLI::App* at = &app; !at->get_subcommands().empty();) {
    at = at->get_subcommands().front();
    command += " " + at->get_name();
  }
  std::cerr << "error: " << Printable(fault) << "\nRun `" << command << " --help` for usage.\n";
  return kExitUsage;
}

}  // namespace

std::optional<int> ParseArguments(int argc, char** argv, Arguments& arguments) {
  CLI::App app("Trains and serves multiple-instance models.", "milserve");
  Grammar grammar(arguments);
  grammar.Declare(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    if (argc == 1) std::cerr << app.help();
    // A misspelt word explains whatever seems to be missing.
    const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
    return RefuseUsage(unknown.empty() ? error.what() : "not understood: " + QuotedList(unknown),
                       app);
  }
  const absl::StatusOr<v1::TrainingSettings> settings = ParseSettings(arguments.settings);
  if (!settings.ok()) return RefuseUsage(settings.status().message(), app);
  if (const absl::Status fault = SettleLocal(arguments); !fault.ok())
    return RefuseUsage(fault.message(), app);
  arguments.read.impute = settings->missing() == v1::MISSING_IMPUTE;
  arguments.read.keep.assign(settings->keep_features().begin(), settings->keep_features().end());
  return std::nullopt;
}

}  // namespace milserve::client
