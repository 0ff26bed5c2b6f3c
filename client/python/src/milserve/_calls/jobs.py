"""Follows, stops and deletes jobs."""

import time
from collections.abc import Callable
from contextlib import closing, suppress

from .._keywords import in_keywords
from .._progress import reporting
from .._records import Job, read_job
from .._schema import Message
from .._text import warn
from ..errors import DeadlineExceededError, JobError, MilserveError, UnavailableError
from .base import Calls, JobLike, id_of


class JobCalls(Calls):
    def list_jobs(self) -> list[Job]:
        return [read_job(job) for job in self._connection.ask_for_all("ListJobs", "jobs")]

    def get_job(self, job: JobLike) -> Job:
        return read_job(self._connection.ask("GetJob", id=id_of(job)))

    def cancel_job(self, job: JobLike) -> Job:
        """Changes nothing if it has ended."""
        return read_job(self._connection.ask("CancelJob", id=id_of(job)))

    def delete_job(self, job: JobLike) -> None:
        """Removes a job that has ended, with its predictions and heat maps. A model that it made stays."""
        self._connection.change("DeleteJob", id=id_of(job))

    def wait(self, job: JobLike, *, timeout: float | None = None) -> Job:
        """Returns the job once it has succeeded, and raises JobError if it fails or is cancelled.

        After an interrupt, or DeadlineExceededError at `timeout` seconds, the job goes on.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        latest = self.get_job(job)
        told = {""}

        def tell(*texts: str) -> None:
            for text in texts:
                if text not in told:
                    told.add(text)
                    warn(in_keywords(text))

        # At once, while there is still time to stop the job.
        tell(*latest.warnings, latest.waiting_for or "")
        with reporting(self._progress, "Training" if latest.kind == "train" else "Evaluating") as report:

            def show(seen: Message) -> None:
                report(seen.progress)
                tell(seen.waiting_for)

            # Each watch that was answered earns the next its full patience.
            while not latest.done:
                latest = self._connection.repeat(lambda: self._watch(id_of(job), deadline, show))
            if latest.state == "SUCCEEDED":
                report(1.0)
        if latest.state == "SUCCEEDED":
            tell(*latest.warnings, *(latest.evaluation.warnings if latest.evaluation else ()))
            return latest
        cause = "was cancelled" if latest.state == "CANCELLED" else f"failed: {in_keywords(latest.error or '')}"
        raise JobError(f"job {latest.id} {cause}", latest.id)

    def _finish(self, job: Job) -> Job:
        try:
            return self.wait(job)
        except KeyboardInterrupt:
            with suppress(MilserveError):
                self._connection.ask_once("CancelJob", id=job.id)
            raise

    def _watch(self, job_id: str, deadline: float | None, show: Callable[[Message], None]) -> Job:
        """The job as it was last seen, when it has ended or the stream broke off."""
        seen = None
        timeout = None if deadline is None else max(0, deadline - time.monotonic())
        try:
            with closing(self._connection.call("WatchJob", [{"id": job_id}], timeout)) as changes:
                for seen in changes:
                    show(seen)
        except DeadlineExceededError:
            raise DeadlineExceededError(f"job {job_id} has not ended in time; it goes on") from None
        except UnavailableError:
            if seen is None:
                raise
        if seen is None:
            raise UnavailableError(f"the server at {self.address} ended the watch of job {job_id} early")
        job = read_job(seen)
        if not job.done:
            time.sleep(0.2)
        return job
