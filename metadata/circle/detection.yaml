dialect: custom
operators:
  - name: TFLite_Detection_PostProcess
    operands: [box_encodings, class_predictions, anchors]
    results: ["boxes:f32", "classes:f32", "scores:f32", "num_detections:f32"]
    attributes: {max_detections: any, max_classes_per_detection: any, detections_per_class: any,
      use_regular_nms: any, nms_score_threshold: any, nms_iou_threshold: any, num_classes: any,
      y_scale: any, x_scale: any, h_scale: any, w_scale: any}
    traits: [open_attributes]
    decode: decodeDetectionPostProcess
