//! What a compute unit of each architecture holds. A new chip is a name in a row, or a row.

/// The most work-items in a group, on every architecture here.
pub const MAX_GROUP_SIZE: u32 = 1024;
const KIB: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
}

/// Something that is handed out in whole granules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool {
    pub size: u32,
    pub granule: u32,
    /// The most that one taker can ask for.
    pub most: u32,
}

/// One compute unit: NVIDIA's multiprocessor, AMD's CU, RDNA's pair of them, or Intel's subslice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    /// As compilers spell it.
    pub name: &'static str,
    pub family: &'static str,
    pub vendor: Vendor,
    /// The work-items in a wave, which NVIDIA calls a warp and Intel a thread.
    pub wave_size: u32,
    /// The unit's parts, each with registers of its own. A wave lives in one of them.
    pub simds: u32,
    /// Code can ask for waves of 64, and for one CU of a pair.
    is_rdna: bool,
    pub max_waves: u32,
    /// For groups of several waves, and of one. On AMD the latter need no barrier.
    pub max_groups: u32,
    pub max_single_wave_groups: u32,
    /// Of one lane of one SIMD.
    pub registers: Pool,
    /// Of one SIMD, where waves compete for them.
    pub scalar_registers: Option<Pool>,
    /// The most registers of a group, where that is checked as if it had a multiple of four waves.
    pub group_registers: Option<u32>,
    pub local_bytes: Pool,
    /// What the driver adds to each group's local memory.
    pub reserved_local_bytes: u32,
    /// A group gets the next of these amounts of local memory, in KiB, if there are any.
    pub local_steps: &'static [u32],
    /// The most groups of a kernel that has a barrier, where that is a limit of its own.
    barriers: Option<u32>,
}

/// `local_kib` is the unit's shared memory, and `group_kib` the most that one group can have.
const fn nvidia(waves: u32, groups: u32, local_kib: u32, group_kib: u32) -> Model {
    Model {
        name: "",
        family: "",
        vendor: Vendor::Nvidia,
        wave_size: 32,
        simds: 4,
        is_rdna: false,
        max_waves: waves,
        max_groups: groups,
        max_single_wave_groups: groups,
        registers: Pool { size: 512, granule: 8, most: 255 },
        scalar_registers: None,
        group_registers: Some(64 * KIB),
        local_bytes: Pool { size: local_kib * KIB, granule: 256, most: group_kib * KIB },
        reserved_local_bytes: 0,
        local_steps: &[],
        barriers: None,
    }
}

/// From Ampere on, the driver takes a KiB of shared memory for each group.
const fn ampere(waves: u32, groups: u32, local_kib: u32) -> Model {
    let model = nvidia(waves, groups, local_kib, local_kib - 1);
    let local_bytes = Pool { granule: 128, ..model.local_bytes };
    Model { local_bytes, reserved_local_bytes: KIB, ..model }
}

const TEGRA: Model = Model { group_registers: Some(32 * KIB), ..nvidia(64, 32, 64, 48) };
const GP100: Model = Model {
    simds: 2,
    registers: Pool { size: 1024, granule: 8, most: 255 },
    ..nvidia(64, 32, 64, 48)
};

const GCN2: Model = Model {
    name: "",
    family: "",
    vendor: Vendor::Amd,
    wave_size: 64,
    simds: 4,
    is_rdna: false,
    max_waves: 40,
    max_groups: 16,
    max_single_wave_groups: 40,
    registers: Pool { size: 256, granule: 4, most: 256 },
    scalar_registers: Some(Pool { size: 512, granule: 8, most: 112 }),
    group_registers: None,
    local_bytes: Pool { size: 64 * KIB, granule: 512, most: 64 * KIB },
    reserved_local_bytes: 0,
    local_steps: &[],
    barriers: None,
};
const GCN1: Model =
    Model { local_bytes: Pool { size: 64 * KIB, granule: 256, most: 32 * KIB }, ..GCN2 };
/// Scalar registers are counted one by one, as AMD's compiler counts them.
const GCN3: Model =
    Model { scalar_registers: Some(Pool { size: 800, granule: 1, most: 112 }), ..GCN2 };
/// Vector and accumulation registers share one file.
const CDNA2: Model = Model {
    max_waves: 32,
    max_single_wave_groups: 32,
    registers: Pool { size: 512, granule: 8, most: 512 },
    ..GCN3
};
const CDNA4: Model =
    Model { local_bytes: Pool { size: 160 * KIB, granule: 1280, most: 160 * KIB }, ..CDNA2 };

const fn rdna(waves: u32, registers: u32, granule: u32) -> Model {
    Model {
        wave_size: 32,
        is_rdna: true,
        max_waves: waves,
        max_groups: 32,
        max_single_wave_groups: waves,
        registers: Pool { size: registers, granule, most: 256 },
        scalar_registers: None,
        local_bytes: Pool { size: 128 * KIB, ..GCN2.local_bytes },
        ..GCN2
    }
}

/// A subslice of `units` execution units, each with `threads` threads of 128 registers. A kernel with
/// more registers gets fewer threads. The figures are those of Intel's occupancy calculator and runtime.
const fn intel(units: u32, threads: u32, most_registers: u32, local_kib: u32) -> Model {
    Model {
        vendor: Vendor::Intel,
        wave_size: 16,
        simds: units,
        max_waves: units * threads,
        max_groups: units * threads,
        max_single_wave_groups: units * threads,
        registers: Pool { size: threads * 128, granule: 128, most: most_registers },
        scalar_registers: None,
        local_bytes: Pool { size: local_kib * KIB, granule: KIB, most: 64 * KIB },
        local_steps: &[1, 2, 4, 8, 16, 32, 64],
        barriers: Some(32),
        ..GCN2
    }
}

const XE_HPC: Model = Model {
    local_bytes: Pool { size: 128 * KIB, granule: KIB, most: 128 * KIB },
    local_steps: &[1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128],
    ..intel(8, 8, 256, 128)
};
const XE2: Model = Model { barriers: Some(64), ..XE_HPC };
/// Its registers come in steps of 32, and with 96 an execution unit holds 10 threads.
const XE3: Model = Model {
    max_waves: 80,
    max_groups: 80,
    max_single_wave_groups: 80,
    registers: Pool { size: 1024, granule: 32, most: 256 },
    ..XE2
};

#[rustfmt::skip]
const TABLE: &[(&str, Model, &str)] = &[
    ("Maxwell",   nvidia(64, 32, 64, 48), "sm_50"),
    ("Maxwell",   nvidia(64, 32, 96, 48), "sm_52"),
    ("Maxwell",   TEGRA,                  "sm_53"),
    ("Pascal",    GP100,                  "sm_60"),
    ("Pascal",    nvidia(64, 32, 96, 48), "sm_61"),
    ("Pascal",    TEGRA,                  "sm_62"),
    ("Volta",     nvidia(64, 32, 96, 96), "sm_70 sm_72"),
    ("Turing",    nvidia(32, 16, 64, 64), "sm_75"),
    ("Ampere",    ampere(64, 32, 164),    "sm_80"),
    ("Ampere",    ampere(48, 16, 100),    "sm_86 sm_88"),
    ("Ampere",    ampere(48, 16, 164),    "sm_87"),
    ("Ada",       ampere(48, 24, 100),    "sm_89"),
    ("Hopper",    ampere(64, 32, 228),    "sm_90"),
    ("Blackwell", ampere(64, 32, 228),    "sm_100 sm_103"),
    ("Blackwell", ampere(48, 24, 228),    "sm_101 sm_110"),
    ("Blackwell", ampere(48, 24, 100),    "sm_120 sm_121"),
    ("GCN 1",     GCN1,                   "gfx600 gfx601 gfx602"),
    ("GCN 2",     GCN2,                   "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705"),
    ("GCN 3/4",   GCN3,                   "gfx801 gfx802 gfx803 gfx805 gfx810"),
    ("GCN 5",     GCN3,                   "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
    ("CDNA 1",    GCN3,                   "gfx908"),
    ("CDNA 2",    CDNA2,                  "gfx90a"),
    ("CDNA 3",    CDNA2,                  "gfx940 gfx941 gfx942"),
    ("CDNA 4",    CDNA4,                  "gfx950"),
    ("RDNA 1",    rdna(80, 1024, 8),      "gfx1010 gfx1011 gfx1012 gfx1013"),
    ("RDNA 2",    rdna(64, 1024, 16),     "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"),
    ("RDNA 3",    rdna(64, 1536, 24),     "gfx1100 gfx1101 gfx1151"),
    ("RDNA 3",    rdna(64, 1024, 16),     "gfx1102 gfx1103 gfx1150 gfx1152 gfx1153"),
    ("RDNA 4",    rdna(64, 1536, 24),     "gfx1200 gfx1201"),
    ("Gen9",      intel(8, 7, 128, 64),   "gen9"),
    ("Gen11",     intel(8, 7, 128, 64),   "gen11"),
    ("Xe-LP",     intel(16, 7, 128, 64),  "xe-lp"),
    ("Xe-HPG",    intel(16, 8, 256, 128), "xe-hpg"),
    ("Xe-HPC",    XE_HPC,                 "xe-hpc"),
    ("Xe2",       XE2,                    "xe2"),
    ("Xe3",       XE3,                    "xe3"),
];

/// What AMD's older drivers and Mesa call their devices.
#[rustfmt::skip]
const CHIPS: &[(&str, &str)] = &[
    ("tahiti", "gfx600"), ("pitcairn", "gfx601"), ("capeverde", "gfx601"), ("oland", "gfx602"),
    ("hainan", "gfx602"), ("kaveri", "gfx700"), ("hawaii", "gfx701"), ("kabini", "gfx703"),
    ("mullins", "gfx703"), ("bonaire", "gfx704"), ("carrizo", "gfx801"), ("iceland", "gfx802"),
    ("tonga", "gfx802"), ("fiji", "gfx803"), ("ellesmere", "gfx803"), ("baffin", "gfx803"),
    ("polaris10", "gfx803"), ("polaris11", "gfx803"), ("stoney", "gfx810"), ("verde", "gfx601"),
    ("polaris12", "gfx803"), ("vegam", "gfx803"), ("vega10", "gfx900"), ("raven", "gfx902"),
    ("vega12", "gfx904"), ("vega20", "gfx906"), ("raven2", "gfx909"), ("renoir", "gfx90c"),
    ("mi100", "gfx908"), ("mi200", "gfx90a"), ("navi10", "gfx1010"), ("navi12", "gfx1011"),
    ("navi14", "gfx1012"), ("navi21", "gfx1030"), ("navi22", "gfx1031"), ("navi23", "gfx1032"),
    ("vangogh", "gfx1033"), ("navi24", "gfx1034"), ("rembrandt", "gfx1035"), ("raphael", "gfx1036"),
    ("navi31", "gfx1100"), ("navi32", "gfx1101"), ("navi33", "gfx1102"), ("phoenix", "gfx1103"),
];

impl Model {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().flat_map(|&(family, model, names)| {
            names.split(' ').map(move |name| Self { name, family, ..model })
        })
    }

    /// Takes `sm_90`, `sm_90a`, `compute_90`, `gfx942:xnack-` and `Hawaii` alike.
    pub fn named(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let text = text.split(':').next()?;
        let name = match text.strip_prefix("sm_").or(text.strip_prefix("compute_")) {
            Some(number) => &format!("sm_{}", number.strip_suffix(['a', 'f']).unwrap_or(number)),
            None => CHIPS.iter().find(|chip| chip.0 == text).map_or(text, |chip| chip.1),
        };
        Self::all().find(|model| model.name == name)
    }

    /// The AMD architecture that a word of a device's name gives away.
    pub fn of_amd_device(name: &str) -> Option<Self> {
        let mut models = name.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(Self::named);
        models.find(|model| model.vendor == Vendor::Amd)
    }

    /// By `CL_DEVICE_IP_VERSION_INTEL`. Drivers from before 2023 pack it in another way, and give Xe-HPG
    /// and Xe-HPC other numbers.
    pub fn of_intel_version(version: u32) -> Option<Self> {
        let numbers = match version >> 22 {
            0 => (version >> 16, version >> 8 & 0xff),
            major => (major, version >> 14 & 0xff),
        };
        Self::named(match numbers {
            (9, _) => "gen9",
            (11, _) => "gen11",
            (12, 0..=4 | 10) => "xe-lp",
            (12, 7 | 55..=57 | 70..=74) => "xe-hpg",
            (12, 8 | 60 | 61) => "xe-hpc",
            (20, _) => "xe2",
            (30, _) => "xe3",
            _ => return None,
        })
    }

    /// For a kernel that has a barrier, if that matters on the architecture.
    pub fn with_barrier(self) -> Option<Self> {
        Some(Self { max_groups: self.barriers?.min(self.max_groups), ..self })
    }

    /// For code with waves of this size, if the architecture has them. RDNA has two sizes, and Intel three.
    pub fn with_wave_size(self, wave_size: u32) -> Option<Self> {
        let Pool { size, granule, most } = self.registers;
        match (self.wave_size, wave_size) {
            (own, wanted) if own == wanted => Some(self),
            (_, 8 | 16 | 32) if self.vendor == Vendor::Intel => Some(Self { wave_size, ..self }),
            (32, 64) if self.is_rdna => {
                let registers = Pool { size: size / 2, granule: granule / 2, most };
                Some(Self { wave_size, registers, ..self })
            }
            _ => None,
        }
    }

    /// For code that keeps each group to one of RDNA's paired CUs, which is then the unit.
    pub fn in_cu_mode(self) -> Option<Self> {
        (self.is_rdna && self.simds == 4).then_some(Self {
            simds: 2,
            max_waves: self.max_waves / 2,
            max_groups: self.max_groups / 2,
            max_single_wave_groups: self.max_single_wave_groups / 2,
            local_bytes: Pool { size: self.local_bytes.size / 2, ..self.local_bytes },
            ..self
        })
    }
}
