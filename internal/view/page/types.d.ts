// What the daemon sends. Lengths are millimetres, in the arm's base frame.

type Vec = [number, number, number];
type Point = { x: number; y: number; z: number };

/** Every point within `radius` of a box. */
type Shape = { role: "base" | "link" | "hand" | "held"; body: number; centre: Vec; axes: Vec[]; half: Vec; radius: number };
type MockObject = Point & { name: string; color: string; width_mm: number; height_mm: number; cup?: boolean; held?: boolean };
type Reading = { values?: Record<string, { value: number; unit: string }>; error?: string };
type Recent = { command: string; params?: string; outcome: string; message?: string; duration_ms: number; timestamp: number };

type Status = {
  mock?: boolean;
  arm: { state: string; action?: string; position?: Point; pitch_deg?: number; joints_deg?: Record<string, number> };
  gripper: string;
  gripper_width_mm?: number;
  servos?: Record<string, { load_percent: number; temp_c: number }>;
  sensors: Record<string, Reading>;
  fault: string | null;
  warnings: string[];
  recent: Recent[];
  gateway: { state: string; detail?: string; url: string };
  timestamp: number;
};

/** The reply to view.frame. */
type Frame = { status: Status; latch?: string; shapes: Shape[]; path: Vec[]; objects: MockObject[] };

/** The replies to robot.describe and view.scene, together. */
type Scene = {
  arm: string;
  table_z_mm: number;
  measured: boolean;
  limits: { joints_deg: Record<string, [number, number]> };
  gripper: { kind: string; widest_mm?: number };
  keep_outs: { name: string; min: Point; max: Point }[];
  cameras: Camera[];
  length_mm: number;
  joints: string[];
  reach: Vec[];
  reach_down: Vec[];
  poses: Record<string, Vec>;
};
type Camera = { name: string; wrist?: boolean; calibrated: boolean; error_mm?: number };
type Photo = { base64: string; width: number; height: number };
type Pixel = { u: number; v: number };

/** What is drawn of an action before it is confirmed. */
type Preview = { target: Vec; path?: Vec[]; shapes?: Shape[]; refused?: boolean };
