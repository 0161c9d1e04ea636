# TensorFlow's speech features, and TensorFlow Lite Micro's signal library.
dialect: custom
anchors:
  - &int {kind: int, required: true}
  - &flag {kind: any, required: true}
operators:
  - name: AudioSpectrogram
    operands: ["input:f32"]
    results: ["spectrogram:f32"]
    attributes: {window_size: *int, stride: *int, magnitude_squared: {kind: bool, default: false}}
    decode: decodeAudioSpectrogram
  - name: Mfcc
    operands: ["spectrogram:f32", "sample_rate:i32"]
    results: ["output:f32"]
    attributes: {lower_frequency_limit: any, upper_frequency_limit: any,
      filterbank_channel_count: *int, dct_coefficient_count: *int}
    decode: decodeMfcc
  - name: SignalWindow
    operands: ["input:i16", "weights:i16"]
    results: ["output:i16"]
    attributes: {shift: *int}
    decode: decodeSignalWindow
  - name: SignalFftAutoScale
    operands: ["input:i16"]
    results: ["output:i16", "scale_bits:i32"]
    decode: decodeSignalFftAutoScale
  - name: SignalRfft
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: [f32, i16, i32]}
    attributes: {T: any, fft_length: *int}
    ignore: [T]
    decode: decodeSignalRfft
  - name: SignalIrfft
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: [f32, i16, i32]}
    attributes: {T: any, fft_length: *int}
    ignore: [T]
    decode: decodeSignalIrfft
  - name: SignalEnergy
    operands: ["input:i16"]
    results: ["output:u32"]
    attributes: {start_index: *int, end_index: *int}
    decode: decodeSignalEnergy
  - name: SignalFilterBank
    operands: ["input:u32", "weights:i16", "unweights:i16", "channel_frequency_starts:i16",
      "channel_weight_starts:i16", "channel_widths:i16"]
    results: ["output:u64"]
    attributes: {num_channels: *int}
    decode: decodeSignalFilterBank
  - name: SignalFilterBankSquareRoot
    operands: ["input:u64", "scale_bits:i32"]
    results: ["output:u32"]
    decode: decodeSignalFilterBankSquareRoot
  - name: SignalFilterBankSpectralSubtraction
    operands: ["input:u32"]
    results: ["output:u32", "noise_estimate:u32"]
    attributes: {num_channels: *int, smoothing: *int, one_minus_smoothing: *int,
      alternate_smoothing: *int, alternate_one_minus_smoothing: *int, smoothing_bits: *int,
      spectral_subtraction_bits: *int, min_signal_remaining: *int, clamping: *flag}
    decode: decodeSignalSpectralSubtraction
  - name: SignalPCAN
    operands: ["input:u32", "noise_estimate:u32", "gain_lut:i16"]
    results: ["output:u32"]
    attributes: {snr_shift: *int}
    decode: decodeSignalPcan
  - name: SignalFilterBankLog
    operands: ["input:u32"]
    results: ["output:i16"]
    attributes: {input_correction_bits: *int, output_scale: *int}
    decode: decodeSignalFilterBankLog
  - name: SignalDelay
    operands: ["input:i16"]
    results: ["output:i16"]
    attributes: {delay_length: *int}
    decode: decodeSignalDelay
  - name: SignalFramer
    operands: ["input:i16"]
    results: ["output:i16", "valid:bool"]
    attributes: {frame_size: *int, frame_step: *int, prefill: *flag}
    decode: decodeSignalFramer
  - name: SignalStacker
    operands: ["input:i16"]
    results: ["output:i16", "valid:bool"]
    attributes: {num_channels: *int, stacker_left_context: *int, stacker_right_context: *int,
      stacker_step: *int}
    decode: decodeSignalStacker
  - name: SignalOverlapAdd
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: [f32, i16]}
    attributes: {T: any, frame_step: *int}
    ignore: [T]
    decode: decodeSignalOverlapAdd
