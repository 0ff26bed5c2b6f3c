// Every word that a rule knows by name, for what only a name can tell. A list is in lower case,
// with spaces between its words. client/python/update-schema copies those it needs.
#ifndef MILSERVE_CORE_CONVENTIONS_WORDS_H_
#define MILSERVE_CORE_CONVENTIONS_WORDS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace milserve {

using WordList = absl::string_view;

// Whose a bag is.
inline constexpr WordList kSubjectWords =
    "patient case subject participant donor person animal individual mouse patienten subj pat";
// These make an id of a subject wherever the two stand in a name, as in anon_patient_id_x.
inline constexpr WordList kIdWords = "id ids uid uuid identifier barcode pseudonym submitter";
// These could also count something, as in h_bond_donor_number.
inline constexpr WordList kNumberWords = "number num nbr no nr code name key idx index";
// Whole names, without their punctuation.
inline constexpr WordList kSubjectColumns =
    "pid mrn usubjid patients subjects patientx patienty submitterid casessubmitterid "
    "bcrpatientbarcode";
inline constexpr WordList kTypeColumns = "instancetype celltype";
// One of these among the words of a name, or before "id", says where or how a whole bag was made.
inline constexpr WordList kSiteWords =
    "site batch scanner hospital institution institute cohort plate center centre clinic lab "
    "laboratory tss";

// Where or when an instance was measured.
inline constexpr WordList kBatchWords =
    "batch site cluster clusters plate scanner hospital institution cohort";
// These are batches only alone, or after one of the next list.
inline constexpr WordList kPlainBatchWords = "center centre run lane fold split";
inline constexpr WordList kBatchQualifiers = "medical study seq sequencing cv";
inline constexpr WordList kBatchEndings = "id no nr num number code idx index label name model";
inline constexpr WordList kClusterings = "leiden louvain";
inline constexpr WordList kCountedThings = "image object event frame row";
inline constexpr WordList kDateWords = "date datetime timestamp";
// Whole names of a cytometer's clock.
inline constexpr WordList kClockColumns = "time times timems timesec hdrt";

// A cytometer's channels that measure nothing: first words, and whole names.
inline constexpr WordList kBookkeepingStarts = "time hdr";
inline constexpr WordList kBookkeepingChannels =
    "time1 time2 time3 timestamp tlsw tmsw event eventno eventnum eventnumber eventcount eventid "
    "eventindex cellid index sortindex fileno filenum filenumber fileid fileindex sampleid "
    "originalid doublet eventlength celllength beaddist bcseparationdist mahalanobisdist";
inline constexpr WordList kPulseFits = "center offset width residual";
inline constexpr WordList kScatterWords = "fsc ssc fs ss bsc vssc";
inline constexpr WordList kMassCytometers = "cytof helios hyperion dvssciences fluidigm masscyto";

// A part of a sample whose positions start anew. One of the next list may stand before it.
inline constexpr WordList kSectionWords =
    "core fov fieldofview field roi image img slide section library acquisition";
inline constexpr WordList kSectionQualifiers = "tma tissue metadata";

// Beside an axis, one of these makes a position.
inline constexpr WordList kPositionWords =
    "centroid centroids center centre location position pos loc coord coords coordinate "
    "coordinates spatial boundingboxminimum boundingboxmaximum";
// These may stand beside an axis in one. The m is what WordsOf leaves of a micro sign and m.
inline constexpr WordList kPositionQualifiers =
    "m um mm nm micron microns px pixel pixels cell nucleus tile patch slide image global local "
    "min max";
// With one of these in its name, a position is the corner of a tile.
inline constexpr WordList kTileWords = "tile patch";
// Whole names, x before y.
inline constexpr WordList kPositionPairs =
    "centroid1/centroid0 imagecol/imagerow arraycol/arrayrow pxlcolinfullres/pxlrowinfullres "
    "xmin/ymin xmax/ymax xcoord/ycoord xpos/ypos posx/posy xm/ym spatial1/spatial2";

// Cells of a status, without spaces and punctuation. The long ones are cBioPortal's.
inline constexpr WordList kEventCells =
    "dead deceased died death event relapse relapsed recurred recurrence recurredprogressed "
    "uncensored progressed progression deadwithtumor";
inline constexpr WordList kNoEventCells =
    "alive living censored noevent eventfree diseasefree norelapse norecurrence "
    "aliveordeadtumorfree";
// Parts of a status column's name.
inline constexpr WordList kCensoringParts = "censor cnsr alive living survived survivor";
inline constexpr WordList kEventParts =
    "event status death dead died deceased relapse recurr progress";
// R's survival data has 1 for an event under these, and other tables have 1 for none.
inline constexpr WordList kTwoFacedEndings = "cens cen";
inline constexpr WordList kEndpoints = "os dss dfi dfs pfi pfs rfs efs";
// Words that tell no endpoint from another.
inline constexpr WordList kEndpointFillers =
    "survival time days months years event status censorship censor censored vital censoring";
// The ends of the names under which GDC keeps the times of the dead, and those of the living.
inline constexpr WordList kDeathTimes = "daystodeath deathdaysto";
inline constexpr WordList kFollowUpTimes = "daystolastfollowup lastcontactdaysto";

// Cells of one of several labels, beside 1 and 0.
inline constexpr WordList kYesCells = "positive pos present mutated mutant mut";
inline constexpr WordList kNoCells = "negative neg absent wildtype wild-type wt";

// What statistics programs and case report forms write for a missing number.
inline constexpr WordList kMissingCodes =
    "-99999 -9999 -999 -99 -88 -9 -8 -1 9 88 98 99 777 888 997 998 999 999.9 8888 9998 9999 99999 "
    "999999";

// What stands for an unknown instance type or subgroup.
inline constexpr const char* kMissingName = "(missing)";

// The names of classes.
inline constexpr WordList kPositiveWords =
    "1 true yes positive pos present tumour tumor tumours tumors tumoral tumoural cancer cancerous "
    "carcinoma malignant malignancy neoplasm neoplastic metastasis metastases metastatic lesion "
    "lesional case cases patient patients disease diseased sick ill unhealthy abnormal anomaly "
    "anomalous pathological affected infected mutant mutated mutation mut altered amplified "
    "active toxic mutagenic binder responder responders response relapse relapsed recurrence "
    "recurrent progression event dead deceased died death high msi defect defective faulty signal "
    "foreground target detected";
inline constexpr WordList kNegativeWords =
    "0 false negative neg absent none normal normals healthy health benign control controls ctrl "
    "ctl hc clean wt wild wildtype unaffected uninfected unmutated unaltered inactive decoy "
    "alive living survivor survivors survived censored low mss background other others rest sham "
    "undetected";
inline constexpr WordList kNeutralWords =
    "tissue sample samples group type primary solid adjacent donor donors subject subjects";
inline constexpr WordList kNegations = "no non not without free";
// Letters say something only as a pair. The positive one stands first.
inline constexpr WordList kLetterPairs = "y/n t/f t/n p/n +/-";

// The sides of a split.
inline constexpr WordList kTrainWords = "train training trn tr trainval";
inline constexpr WordList kValidationWords = "val valid validation validate dev tune tuning";
inline constexpr WordList kTestWords = "test testing tst te holdout heldout";
inline constexpr WordList kSplitFillers = "in cohort data dataset";
// These do not say which side is tested.
inline constexpr WordList kUnclearSides = "external discovery development";

bool Holds(WordList list, absl::string_view word);
// Whether one of the list's words is somewhere in the text, or at its end.
bool HasPartIn(WordList list, absl::string_view text);
bool HasEndingIn(WordList list, absl::string_view text);

// In lower case, without spaces and punctuation.
std::string LettersOf(absl::string_view text);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_WORDS_H_
