// What package webpage writes into the page. Its Go types say what each field means.

/** Each number is its difference from the last. */
type Deltas = number[];

export interface Report {
  Command: string;
  Traced: string;
  PageBytes: number;
  Findings: Finding[];
  Warnings: string[];
  Frames: Frame[];
  Tracks: PackedTrack[];
  Overview: {Rows: Row[]; Ranked: boolean; Summary: string; TopBytes: number; Time: number};
  Opening: number | null;
}

export interface Finding {
  Kind: string;
  Headline: string;
  Process: string;
  Details: string[];
  Remedies: {Change: string; Effect: string; Enough: boolean | null}[];
  Fatal: boolean;
  Evidence: Evidence | null;
}

export interface Evidence {
  Row: number;
  Sample: number;
  Part: string;
  Line: string;
  Life: number | null;
  Origins: number[];
  Name: string;
  Note: string;
}

export interface Frame {
  Text: string;
  Path: string;
  Library: boolean;
}

export interface Row {
  Name: string;
  Where: string;
  PeakBytes: number | null;
  CapacityBytes: number | null;
  Time: number;
  Bytes: number[];
  Failed: boolean;
  Track: number | null;
  Summary: string;
  Command: string;
}

export interface PackedTrack {
  CapacityBytes: number | null;
  PeakBytes: number | null;
  EndTime: number;
  Thinned: number;
  Opening: number;
  Times: Deltas;
  Totals: Deltas;
  Managed: Deltas;
  StackLimits: Deltas;
  Listed: boolean[];
  Measured: boolean[];
  Causes: PackedSeries[];
  Roles: PackedSeries[];
  Sites: string[];
  Landmarks: Landmark[];
  Free: {Blocks: Deltas; Bytes: Deltas; LargestAddress: Deltas; LargestBytes: Deltas};
  Ranges: PackedRanges;
  Lives: {Count: number; At: number; Origins: Origin[]};
  Faults: Fault[];
  Holders: {Note: string; Rows: {Path: string; Shape: string; Count: number; Bytes: number}[]} | null;
  Settings: {Notes: string[]; Rows: {Name: string; Recorded: boolean; NeedBytes: number | null; ReservedBytes: number | null}[]} | null;
  Caveats: string[];
  Notes: string[];
}

export interface PackedSeries {
  Name: string;
  Detail: string;
  Bytes: Deltas;
}

export interface Landmark {
  At: string;
  Name: string;
  Sample: number;
  NeededBytes: number | null;
  FreeBytes: number | null;
  RoomBytes: number | null;
  Limit: {Name: string; TotalBytes: number} | null;
}

export interface PackedRanges {
  Names: RangeName[];
  Lanes: string[];
  Steps: number;
  Starts: Deltas;
  Firsts: Deltas;
  Lengths: number[];
  Numbers: number[];
  Name: number[];
  Samples: number[];
  Lane: number[];
}

export interface RangeName {
  Name: string;
  Count: number;
  Numbered: boolean;
  Use: MarkUse | null;
}

export interface MarkUse {
  PeakBytes: number;
  TensorPeakBytes: number;
  NetBytes: number;
  NetTensorBytes: number;
}

export interface Origin {
  Label: string;
  Owner: string;
  Kind: string;
  Cause: string;
  Segment: boolean;
  Role: string;
  Module: string;
  Holders?: string[];
  Shapes?: string[];
  Stack: number[];
  Brief: number[];
}

export interface Fault {
  Life: number;
  First: number;
  Last: number;
  Written: string[];
}
