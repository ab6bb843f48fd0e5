# The part of KEDA's ScaledObject that the chart uses.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scaledobjects.keda.sh
spec:
  group: keda.sh
  names: {kind: ScaledObject, plural: scaledobjects}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [scaleTargetRef, triggers]
              properties:
                scaleTargetRef:
                  type: object
                  properties:
                    name: {type: string}
                minReplicaCount: {type: integer}
                maxReplicaCount: {type: integer}
                advanced: {type: object, x-kubernetes-preserve-unknown-fields: true}
                triggers:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      metricType: {type: string}
                      metadata: {type: object, additionalProperties: {type: string}}
