// The store, with the job queue and the registry on top of it.
#include <gtest/gtest.h>

#include <thread>

#include "core/base/sha256.h"
#include "core/model/classify.h"
#include "core/model/model_file.h"
#include "server/jobs/workers.h"
#include "server/registry/registry.h"
#include "server/store/datasets/upload.h"
#include "server/store/sql/schema.h"
#include "tests/core/samples.h"

namespace milserve::server {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class StoreTest : public testing::Test {
 protected:
  ~StoreTest() override { fs::remove_all(folder_); }

  // Sends the bytes in pieces that end in the middle of numbers.
  std::string UploadSample() {
    const SampleBags sample = SampleBags::Make({});
    v1::DatasetManifest manifest;
    manifest.set_features(sample.features);
    std::string bytes;
    for (size_t i = 0; i < sample.values.size(); ++i) {
      v1::BagManifest& bag = *manifest.add_bags();
      bag.set_id(std::to_string(i));
      bag.set_label(sample.labels[i]);
      bag.set_rows(sample.View(i).rows());
      bag.set_sha256(Sha256::Of(sample.View(i).bytes()));
      absl::StrAppend(&bytes, sample.View(i).bytes());
    }
    const auto upload =
        Must(Upload::Begin(store_->datasets(), store_->blobs(), manifest, UINT64_MAX));
    for (size_t at = 0; at < bytes.size() && !upload->missing().empty(); at += 101)
      EXPECT_TRUE(upload->Add(bytes.substr(at, 101)).ok());
    return Must(upload->Finish("")).id();
  }

  std::string Submit(bool evaluate = false) {
    v1::CreateJobRequest request;
    request.set_dataset_id(UploadSample());
    request.mutable_train()->set_model_name("m");
    *(evaluate ? request.mutable_cross_validate()->mutable_settings()
               : request.mutable_train()->mutable_settings()) =
        Settings("recipe: RECIPE_PAPER misboost { rounds: 4 starts: 9 }");
    const auto stored = Must(store_->datasets().Open(request.dataset_id()));
    const JobPlan plan = Must(PlanJob(*store_, request, stored->record.manifest(), {}));
    return Must(store_->jobs().Create(request, plan, 100)).id();
  }

  StagedModel Stage(size_t concepts = 2) {
    return Must(
        store_->models().Stage("m", Promotion::kIfAlike, WriteModelFile(RandomModel(3, concepts))));
  }
  std::optional<Task> Claim(std::chrono::milliseconds lease, std::optional<int64_t> spare = {}) {
    return Must(store_->tasks().Claim(lease, INT64_MAX, spare));
  }

  v1::Job Await(const std::string& id) {
    while (!HasEnded(Must(store_->jobs().Get(id)))) std::this_thread::sleep_for(5ms);
    return Must(store_->jobs().Get(id));
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / RandomId();
  std::unique_ptr<Store> store_ = Must(Store::Open(folder_));
};

TEST_F(StoreTest, MigratesStepByStepAllOrNothingAndRefusesALaterSchema) {
  const auto database = Must(OpenSqlite(folder_ / "other.sqlite"));
  std::vector<Migration> steps = {{{"CREATE TABLE t (a BIGINT)", "INSERT INTO t VALUES (1)"}}};
  ASSERT_TRUE(Migrate(*database, steps).ok());
  steps.push_back({{"UPDATE t SET a = a + 1", "nonsense"}});
  EXPECT_FALSE(Migrate(*database, steps).ok());
  steps.back().statements.pop_back();
  ASSERT_TRUE(Migrate(*database, steps).ok() && Migrate(*database, steps).ok());
  EXPECT_EQ(Must(database->QueryInt("SELECT SUM(a) FROM t")), 2);
  EXPECT_TRUE(absl::IsFailedPrecondition(Migrate(*database, std::span(steps).first(1))));
}

TEST_F(StoreTest, RefusesAFolderWhoseDatabaseIsLost) {
  UploadSample();
  store_.reset();
  fs::remove(folder_ / "metadata.sqlite");
  EXPECT_TRUE(absl::IsFailedPrecondition(Store::Open(folder_).status()));
  fs::remove(folder_ / "identity");
  EXPECT_TRUE(absl::IsFailedPrecondition(Store::Open(folder_).status()));
}

TEST_F(StoreTest, CollectsOnlyOldFilesThatNothingRefersTo) {
  const std::string dataset = UploadSample();
  const StagedModel kept = Stage(2);
  const StagedModel orphan = Stage(3);
  Must(store_->models().Publish(kept));
  ASSERT_TRUE(store_->CollectGarbage(1h).ok());
  EXPECT_TRUE(store_->blobs().Get(orphan.blob).ok());
  ASSERT_TRUE(store_->CollectGarbage(-1s).ok());
  EXPECT_TRUE(absl::IsAborted(store_->models().Publish(orphan).status()));
  EXPECT_TRUE(Must(store_->datasets().Open(dataset))->Verify({}).ok());
  v1::DeleteDatasetRequest deletion;
  deletion.set_id(dataset);
  Must(store_->DeleteDataset(deletion));
  EXPECT_EQ(store_->blobs().ListOlderThan(-1s), std::vector{kept.blob});
}

TEST_F(StoreTest, AWorkerThatLostItsLeaseCanChangeNothing) {
  const std::string id = Submit();
  const Task stale = *Claim(-1s);
  EXPECT_FALSE(Claim(1h, INT64_MAX).has_value()) << "a task that was lost runs alone";
  const Task fresh = *Claim(1h);
  EXPECT_FALSE(Claim(1h).has_value());
  const TrainedModel model{Stage(), 1};
  EXPECT_TRUE(absl::IsCancelled(store_->tasks().Renew(stale, 1h, 0)));
  EXPECT_TRUE(absl::IsCancelled(store_->tasks().Finish(stale, model)));
  EXPECT_TRUE(store_->tasks().Finish(fresh, model).ok());
  EXPECT_TRUE(absl::IsCancelled(store_->tasks().Finish(fresh, model)));
  EXPECT_EQ(Must(store_->models().List()).size(), 1);
  EXPECT_EQ(Must(store_->jobs().Get(id)).attempts(), 2);
}

TEST_F(StoreTest, ACancelledJobPublishesNothingAndAReleaseIsNoStrike) {
  const std::string id = Submit();
  EXPECT_FALSE(Claim(1h, 0).has_value()) << "it does not fit beside other work";
  ASSERT_TRUE(store_->tasks().Release(*Claim(1h)).ok());
  const Task task = *Claim(1h);
  EXPECT_EQ(task.lost_attempts, 0);
  EXPECT_EQ(Must(store_->jobs().Cancel(id)).state(), v1::JOB_STATE_CANCELLED);
  EXPECT_TRUE(absl::IsCancelled(store_->tasks().Finish(task, TrainedModel{Stage(), 1})));
  EXPECT_TRUE(Must(store_->models().List()).empty());
}

TEST_F(StoreTest, AJobKeepsTheBlobsOfItsSplitsUntilItStartsAgainOrIsDeleted) {
  const std::string id = Submit(true);
  const auto finish_splits = [&] {
    const std::string blob = Must(store_->blobs().Put("heat maps"));
    for (int split = 0; split < 5; ++split)
      EXPECT_TRUE(store_->tasks().Finish(*Claim(1h), TestedSplit{{}, {blob}}).ok());
    return blob;
  };
  const auto outlives_collection = [&](const std::string& blob) {
    return store_->CollectGarbage(kAnyAge).ok() && store_->blobs().Get(blob).ok();
  };
  const std::string blob = finish_splits();
  EXPECT_TRUE(outlives_collection(blob));
  ASSERT_TRUE(store_->tasks().Finish(*Claim(1h), StartAgain{}).ok());
  EXPECT_FALSE(outlives_collection(blob));

  const Task late = *Claim(1h);
  EXPECT_TRUE(absl::IsAborted(store_->tasks().Finish(late, TestedSplit{{}, {blob}})));
  ASSERT_TRUE(store_->tasks().Release(late).ok());
  finish_splits();
  EXPECT_TRUE(absl::IsFailedPrecondition(store_->jobs().Delete(id)));
  ASSERT_TRUE(store_->tasks().Finish(*Claim(1h), v1::EvaluationReport()).ok());
  EXPECT_TRUE(outlives_collection(blob));
  ASSERT_TRUE(store_->jobs().Delete(id).ok());
  EXPECT_FALSE(store_->blobs().Get(blob).ok());
  EXPECT_TRUE(absl::IsNotFound(store_->jobs().Get(id).status()));
}

TEST_F(StoreTest, ACommitThatIsRefusedLeavesNoTransactionOpen) {
  const auto database = Must(OpenSqlite(folder_ / "other.sqlite"));
  for (const char* statement : {"PRAGMA foreign_keys = ON",
                                "CREATE TABLE t (a BIGINT PRIMARY KEY, b BIGINT REFERENCES t "
                                "DEFERRABLE INITIALLY DEFERRED)"}) {
    ASSERT_TRUE(database->Execute(statement).ok());
  }
  const auto insert = [&](int64_t a, int64_t b) {
    return database->Transact(
        [&](Sql& sql) { return sql.Execute("INSERT INTO t VALUES ($1, $2)", {a, b}); });
  };
  EXPECT_FALSE(insert(1, 7).ok());
  EXPECT_TRUE(insert(2, 2).ok());
  EXPECT_EQ(Must(database->QueryInt("SELECT SUM(a) FROM t")), 2);
}

TEST_F(StoreTest, TwoSetsOfWorkersEndEachJobOnce) {
  const WorkerOptions options{.capacity = {.threads = 3}};
  Workers one(*store_, options);
  Workers other(*store_, options);
  std::vector<std::string> ids;
  for (int i = 0; i < 12; ++i) {
    ids.push_back(Submit(i % 3 == 0));
    (i % 2 ? one : other).Wake();
  }
  for (size_t i = 0; i < ids.size(); ++i) {
    const v1::Job job = Await(ids[i]);
    EXPECT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED) << job.error();
    EXPECT_EQ(job.attempts(), 1);
    EXPECT_EQ(job.report().folds_size(), i % 3 == 0 ? 5 : 0);
  }
  EXPECT_EQ(Must(store_->models().List()).size(), 8);
}

TEST_F(StoreTest, ReadersOfTheRegistryNeverMissWhileVersionsChange) {
  // With room for no model, versions are also unloaded all the time.
  for (const size_t memory : {size_t{0}, SIZE_MAX}) {
    Registry registry(store_.get(), memory);
    const uint64_t first = Must(store_->models().Publish(Stage())).id.version();
    v1::ModelRef ref;
    ref.set_name("m");
    const auto read = [&](const std::stop_token& stop) {
      for (uint64_t last = first; !stop.stop_requested(); std::this_thread::yield()) {
        const ModelHandle served = Must(registry.Get(ref));
        ASSERT_GE(served->id.version(), std::exchange(last, served->id.version()));
        ASSERT_TRUE(Classify(*served->model, BagView(std::vector<float>{1, 2, 3}, 3)).ok());
      }
    };
    const std::jthread readers[] = {std::jthread(read), std::jthread(read)};
    for (size_t i = 1; i <= 20; ++i) {
      Must(store_->models().Publish(Stage(i)));
      ASSERT_TRUE(registry.Refresh().ok());
    }
    EXPECT_EQ(Must(registry.Get(ref))->id.version(), first + 20);
  }
}

}  // namespace
}  // namespace milserve::server
